import { type ReactNode, useId } from "react";

interface Props {
  readonly title: ReactNode;
  /** Shown beside the title, and no part of the card's name. */
  readonly badge?: ReactNode;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

export function Card({ title, badge, actions, children }: Props): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header className="card-header">
        <h2 id={id}>{title}</h2>
        {badge && <div className="card-badge">{badge}</div>}
        {actions && <div className="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}
