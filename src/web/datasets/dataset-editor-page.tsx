import { type ReactNode, useState } from "react";
import type { DatasetListing, DatasetPreview, MemberText } from "../../index.js";
import { Editor } from "../editor/editor.js";
import { ReadOnly } from "../editor/editor-page.js";
import { useSavedText } from "../editor/use-draft.js";
import { datasetPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { DatasetBackfillDialog } from "./backfill-dialog.js";
import { customerCount } from "./customers.js";
import { Effects } from "./effects.js";

export function DatasetEditorPage({ dataset }: { dataset: DatasetListing }): ReactNode {
  const { readsDatasets, editsConfig } = useAccess();
  const { name, entities } = dataset;
  return (
    <Page
      title={editsConfig ? `Edit ${name}` : `The YAML of ${name}`}
      parents={[
        ["Datasets", "/datasets"],
        [name, datasetPath(name)],
      ]}
      summary={`This dataset's part of the config file. It goes to ${customerCount(entities)}.`}
    >
      {readsDatasets ? (
        <SavedText dataset={dataset} />
      ) : (
        <Callout tone="neutral">Only an admin of all transfers can see or edit a dataset's YAML.</Callout>
      )}
    </Page>
  );
}

function SavedText({ dataset }: { dataset: DatasetListing }): ReactNode {
  const { editsConfig } = useAccess();
  return (
    <Loaded query={useSavedText({ kind: "dataset", name: dataset.name })} label="Loading the YAML">
      {(saved) => (editsConfig ? <DatasetEditor dataset={dataset} saved={saved} /> : <ReadOnly yaml={saved.yaml} />)}
    </Loaded>
  );
}

function DatasetEditor({ dataset, saved }: { dataset: DatasetListing; saved: MemberText }): ReactNode {
  const [isBackfilling, setBackfilling] = useState(false);
  return (
    <>
      <Editor<DatasetPreview>
        subject={{ kind: "dataset", name: dataset.name }}
        saved={saved}
        actions={({ isEdited, isSound, saveThen }) =>
          dataset.entities.length > 0 && (
            <Button icon="rebuild" disabled={!isSound} onClick={() => saveThen(() => setBackfilling(true))}>
              {isEdited ? "Save and backfill all" : "Backfill all"}
            </Button>
          )
        }
        outcome={({ problems, effects }, { isEdited }) =>
          problems.length === 0 && <Effects effects={effects} dataset={dataset.name} isEdited={isEdited} />
        }
      />
      {isBackfilling && <DatasetBackfillDialog dataset={dataset} onClose={() => setBackfilling(false)} />}
    </>
  );
}
