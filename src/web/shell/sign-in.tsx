import { type ReactNode, useEffect, useState } from "react";
import { signIn } from "../api/session.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { TextField } from "../ui/fields.js";
import { Brand } from "./brand.js";

export function SignIn({ refused }: { refused: boolean }): ReactNode {
  const [token, setToken] = useState("");
  useEffect(() => {
    document.title = "Sign in · Freshet";
  }, []);
  return (
    <main className="sign-in">
      <Brand />
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(token);
        }}
      >
        <h1>Sign in</h1>
        {refused && <Callout tone="danger">That token isn't valid. It may have been revoked.</Callout>}
        <TextField label="Token or sign-in link" type="password" required autoFocus value={token} onChange={setToken} />
        <Button type="submit" variant="primary">
          Sign in
        </Button>
      </form>
      <p className="muted">
        The first start of <code>freshet serve</code> prints a link. For another token, run{" "}
        <code>freshet token add NAME --role admin</code>
      </p>
    </main>
  );
}
