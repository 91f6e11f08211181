import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { watchSignInLinks } from "./api/session.js";
import { App } from "./app.js";
import { applyStoredTheme } from "./shell/theme-toggle.js";

applyStoredTheme();
watchSignInLinks();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
