import { Component, type ReactNode } from "react";
import { ErrorNotice } from "../ui/error-notice.js";

/** Keeps a fault in one view from blanking the whole page. */
export class CrashGuard extends Component<{ children: ReactNode }, { error: Error | null }> {
  override state = { error: null };

  static getDerivedStateFromError(cause: Error): { error: Error } {
    return { error: new Error(`This view couldn't be shown: ${cause.message}`) };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <ErrorNotice error={error} retry={() => location.reload()} /> : this.props.children;
  }
}
