import { createContext, useContext } from "react";
import type { Names } from "../../domain/run.js";
import type { Activity } from "../../index.js";
import type { Me } from "../api/types.js";

export const MeContext = createContext<Me | null>(null);
export const ActivityContext = createContext<Activity | null>(null);

function inShell<Value>(value: Value | null): Value {
  if (value === null) throw new Error("A page must be inside the shell");
  return value;
}

export function useActivity(): Activity {
  return inShell(useContext(ActivityContext));
}

/** Tells whether an entity is disabled or retired, so that nothing can run it. */
export function useIsStopped(): (names: Names) => boolean {
  const activity = useContext(ActivityContext);
  return ({ transfer, entity }) =>
    !!activity?.transfers.find(({ name }) => name === transfer)?.entities.find(({ name }) => name === entity)?.stopped;
}

export function useMe(): Me {
  return inShell(useContext(MeContext));
}

export interface UserPermissions {
  readonly operates: boolean;
  readonly erases: boolean;
  readonly readsConfig: boolean;
  readonly readsDatasets: boolean;
  readonly editsConfig: boolean;
  readonly seesRows: boolean;
  readonly managesRecipients: boolean;
}

/** Which controls to show. It is the service that enforces this. */
export function useAccess(): UserPermissions {
  return permissionsOf(useMe());
}

export function permissionsOf({ role, transfers, readOnlyConfig }: Me): UserPermissions {
  const isUnlimitedAdmin = role === "admin" && transfers === null;
  return {
    operates: role !== "viewer",
    erases: role === "admin",
    readsConfig: role === "admin",
    readsDatasets: isUnlimitedAdmin,
    editsConfig: isUnlimitedAdmin && !readOnlyConfig,
    seesRows: role === "admin",
    managesRecipients: isUnlimitedAdmin,
  };
}
