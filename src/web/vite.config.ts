import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: { outDir: "../../dist/web", emptyOutDir: true, license: { fileName: "licenses.txt" } },
  // For `npx vite src/web`, beside a `freshet serve` on its default port.
  server: { proxy: { "/api/v1": "http://127.0.0.1:8470" } },
});
