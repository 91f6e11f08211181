import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { accepts } from "./api/client.js";
import { watchSession, watchSignInLinks } from "./api/session.js";
import { App } from "./app.js";
import { applyStoredTheme } from "./shell/theme-toggle.js";
import { clearToasts, toast } from "./ui/toasts.js";

applyStoredTheme();
watchSession(clearToasts);
watchSignInLinks(accepts, () => toast("That sign-in link isn't valid, so you stay signed in as before.", "warning"));

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
