import { type ReactNode, useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { useActivityQuery, useMeQuery } from "../api/queries.js";
import { StepDialogs } from "../steps/step-dialogs.js";
import { Loading } from "../ui/loaded.js";
import { Toasts } from "../ui/toasts.js";
import { CrashGuard } from "./crash-guard.js";
import { ActivityContext, MeContext } from "./service.js";
import { ServiceNotices } from "./service-notices.js";
import { TopBar } from "./top-bar.js";

/** The frame of every page. It shows one once it knows who is signed in and what is going on. */
export function Shell({ children }: { children: ReactNode }): ReactNode {
  const me = useMeQuery();
  const activity = useActivityQuery();
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    if (shownPath.current === path) return;
    shownPath.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  // While a query that has never had data is tried again, it has no error.
  const lastError = useRef<Error | null>(null);
  const ready = me.data && activity.data;
  lastError.current = activity.error ?? me.error ?? (ready ? null : lastError.current);

  return (
    <>
      <a className="skip-link" href="#main">
        Skip to the content
      </a>
      <TopBar me={me.data} />
      <main id="main" ref={main} tabIndex={-1}>
        <ServiceNotices activity={activity.data} error={lastError.current} />
        {me.data && activity.data ? (
          <MeContext value={me.data}>
            <ActivityContext value={activity.data}>
              <CrashGuard key={path}>
                {children}
                <StepDialogs />
              </CrashGuard>
            </ActivityContext>
          </MeContext>
        ) : (
          !lastError.current && <Loading label="Loading" />
        )}
      </main>
      <Toasts />
    </>
  );
}
