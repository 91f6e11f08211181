import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";

interface Props {
  readonly title: string;
  readonly parents?: readonly (readonly [label: string, href: string])[];
  readonly badges?: ReactNode;
  readonly summary?: ReactNode;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

export function Page({ title, parents, badges, summary, actions, children }: Props): ReactNode {
  useEffect(() => {
    document.title = `${title} · Freshet`;
  }, [title]);
  return (
    <>
      <header className="page-header">
        <div className="page-heading">
          {parents && (
            <nav className="crumbs" aria-label="Breadcrumb">
              {parents.map(([label, href]) => (
                <Link key={href} href={href}>
                  {label}
                </Link>
              ))}
            </nav>
          )}
          <div className="page-title">
            <h1>{title}</h1>
            {badges}
          </div>
          {summary && <div className="page-summary">{summary}</div>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}
