import type { ComponentType, ReactNode } from "react";
import type { TransferActivity } from "../../index.js";
import { NotFound } from "./not-found.js";
import { useActivity } from "./service.js";

/** Shows a page for the transfer that the address names. The router only half decodes a name, so it is read here. */
export function WithTransfer({ page: View }: { page: ComponentType<{ transfer: TransferActivity }> }): ReactNode {
  const name = decodeURIComponent(location.pathname.split("/")[2] ?? "");
  const transfer = useActivity().transfers.find((one) => one.name === name);
  return transfer ? <View key={name} transfer={transfer} /> : <NotFound what="transfer" />;
}
