import { type ReactNode, useState } from "react";
import { readStored, writeStored } from "../api/stored.js";
import { Button } from "../ui/button.js";

const KEY = "freshet.theme";
const THEMES = {
  system: { icon: "screen", next: "light" },
  light: { icon: "sun", next: "dark" },
  dark: { icon: "moon", next: "system" },
} as const;
type Theme = keyof typeof THEMES;

function storedTheme(): Theme {
  const stored = readStored(KEY);
  return stored === "light" || stored === "dark" ? stored : "system";
}

export function applyStoredTheme(): void {
  document.documentElement.dataset.theme = storedTheme();
}

export function ThemeToggle(): ReactNode {
  const [theme, setTheme] = useState(storedTheme);
  const { icon, next } = THEMES[theme];
  const label = `Theme: ${theme}. Switch to ${next}`;
  const change = (): void => {
    writeStored(KEY, next);
    document.documentElement.dataset.theme = next;
    setTheme(next);
  };
  return <Button small variant="quiet" icon={icon} aria-label={label} title={label} onClick={change} />;
}
