import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { signOut } from "../api/session.js";
import type { Me } from "../api/types.js";
import { Button } from "../ui/button.js";
import { Brand } from "./brand.js";
import { ThemeToggle } from "./theme-toggle.js";

export function TopBar({ me }: { me: Me | undefined }): ReactNode {
  const [path] = useLocation();
  const inBackfills = path.startsWith("/backfills");
  return (
    <header className="top-bar">
      <div>
        <Brand />
        <nav aria-label="Main">
          <Link href="/" aria-current={inBackfills ? undefined : "page"}>
            Transfers
          </Link>
          <Link href="/backfills" aria-current={inBackfills ? "page" : undefined}>
            Backfills
          </Link>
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
