import { type ReactNode, useState } from "react";
import type { Profile } from "../../index.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { download } from "../ui/download.js";
import { useUnloadWarning } from "../ui/unload-warning.js";

/** Holds the only copy of a new recipient's profile, so it asks before it closes without a download. */
export function ProfileDialog({ name, profile, onClose }: Closable & { name: string; profile: Profile }): ReactNode {
  const [isSaved, setSaved] = useState(false);
  const [isAsking, setAsking] = useState(false);
  useUnloadWarning(!isSaved);

  const save = (): void => {
    download(`${name}.share`, "application/json", `${JSON.stringify(profile, null, 2)}\n`);
    setSaved(true);
  };
  const saveButton = (
    <Button variant="primary" data-first onClick={save}>
      Download profile
    </Button>
  );
  const discardButton = (
    <Button variant="danger" onClick={onClose}>
      Close without it
    </Button>
  );
  return (
    <Dialog title={`The profile for ${name}`} closeLabel="Done" onClose={isSaved ? onClose : () => setAsking(true)}>
      <Callout tone="warning" title="It can't be shown again" actions={saveButton}>
        <p>The file has their token. Send it to them privately.</p>
      </Callout>
      {isAsking && !isSaved && (
        <Callout tone="danger" title="You haven't downloaded it" actions={discardButton}>
          <p>To get another, you would have to revoke {name} and add them again.</p>
        </Callout>
      )}
    </Dialog>
  );
}
