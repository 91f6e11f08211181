import { QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Route, Switch } from "wouter";
import { createCache } from "./api/cache.js";
import { useSession } from "./api/session.js";
import { BackfillPage } from "./backfills/backfill-page.js";
import { BackfillsPage } from "./backfills/backfills-page.js";
import { NewBackfillPage } from "./backfills/new-backfill-page.js";
import { CustomerPage } from "./customer/customer-page.js";
import { DatasetEditorPage } from "./datasets/dataset-editor-page.js";
import { DatasetPage } from "./datasets/dataset-page.js";
import { DatasetsPage } from "./datasets/datasets-page.js";
import { WithDataset } from "./datasets/with-dataset.js";
import { EditorPage } from "./editor/editor-page.js";
import { ErasuresPage } from "./erasures/erasures-page.js";
import { NewTransferPage } from "./new-transfer/new-transfer-page.js";
import { RecipientsPage } from "./recipients/recipients-page.js";
import { NotFound } from "./shell/not-found.js";
import { Shell } from "./shell/shell.js";
import { SignIn } from "./shell/sign-in.js";
import { WithTransfer } from "./shell/with-transfer.js";
import { TransferPage } from "./transfer/transfer-page.js";
import { TransfersPage } from "./transfers/transfers-page.js";

export function App(): ReactNode {
  const { token, refused } = useSession();
  // The key drops all that was fetched under another token.
  return token === null ? <SignIn refused={refused} /> : <SignedIn key={token} />;
}

function SignedIn(): ReactNode {
  const [cache] = useState(createCache);
  return (
    <QueryClientProvider client={cache}>
      <Shell>
        <Switch>
          <Route path="/" component={TransfersPage} />
          <Route path="/transfers/:name">{() => <WithTransfer page={TransferPage} />}</Route>
          <Route path="/transfers/:name/edit">{() => <WithTransfer page={EditorPage} />}</Route>
          <Route path="/transfers/:name/customer">{() => <WithTransfer page={CustomerPage} />}</Route>
          <Route path="/new-transfer" component={NewTransferPage} />
          <Route path="/datasets" component={DatasetsPage} />
          <Route path="/datasets/:name">{() => <WithDataset page={DatasetPage} />}</Route>
          <Route path="/datasets/:name/edit">{() => <WithDataset page={DatasetEditorPage} />}</Route>
          <Route path="/backfills" component={BackfillsPage} />
          <Route path="/backfills/new" component={NewBackfillPage} />
          <Route path="/backfills/:id">{({ id }) => <BackfillPage key={id} id={id} />}</Route>
          <Route path="/erasures" component={ErasuresPage} />
          <Route path="/recipients" component={RecipientsPage} />
          <Route>
            <NotFound what="page" />
          </Route>
        </Switch>
      </Shell>
    </QueryClientProvider>
  );
}
