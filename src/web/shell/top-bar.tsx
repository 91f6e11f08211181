import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { signOut } from "../api/session.js";
import type { Me } from "../api/types.js";
import { Button } from "../ui/button.js";
import { Brand } from "./brand.js";
import { permissionsOf } from "./service.js";
import { ThemeToggle } from "./theme-toggle.js";

export function TopBar({ me }: { me: Me | undefined }): ReactNode {
  const [path] = useLocation();
  const sections = [
    { href: "/", label: "Transfers" },
    { href: "/datasets", label: "Datasets" },
    { href: "/backfills", label: "Backfills" },
    ...(me && permissionsOf(me).managesRecipients ? [{ href: "/recipients", label: "Recipients" }] : []),
    ...(me && permissionsOf(me).erases ? [{ href: "/erasures", label: "Erasures" }] : []),
  ];
  const current = sections.findLast(({ href }) => path.startsWith(href));
  return (
    <header className="top-bar">
      <div>
        <Brand />
        <nav aria-label="Main">
          {sections.map((one) => (
            <Link key={one.href} href={one.href} aria-current={one === current ? "page" : undefined}>
              {one.label}
            </Link>
          ))}
        </nav>
        {me && (
          <span className="who">
            {me.name} {me.name !== me.role && <span className="muted">{me.role}</span>}
          </span>
        )}
        <ThemeToggle />
        <Button small variant="quiet" onClick={() => signOut({ refused: false })}>
          Sign out
        </Button>
      </div>
    </header>
  );
}
