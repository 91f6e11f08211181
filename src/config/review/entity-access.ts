import { isDeepStrictEqual } from "node:util";
import type { Definition } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { Route, Selected, Transfer } from "../config.js";
import type { Placeholders } from "./placeholders.js";
import { keyOf, type Side, type Sides } from "./sides.js";

/** What an entity delivers and to whom, with each variable as its name. */
export interface EntityAccess extends Pick<Route, "exportSetting"> {
  readonly definition: Definition;
  readonly audience: readonly string[];
  readonly fromFiles: boolean;
}

/** Undefined if no placeholder suits one of its variables. */
export function entityAccessOf(
  { transfer, entity: { route } }: Selected,
  placeholders: Placeholders,
): EntityAccess | undefined {
  if (route instanceof FreshetError) return undefined;
  const { definition, source, exportSetting } = route;
  return {
    definition: {
      ...definition,
      sourceLocation: placeholders.named(definition.sourceLocation),
      shareLocation: placeholders.named(definition.shareLocation),
    },
    audience: audienceOf(route, transfer).map((reader) => placeholders.named(reader)),
    fromFiles: source.holds === "files",
    exportSetting,
  };
}

/** The access before the edit, without the differences that the variables' values show to be only in spelling. */
export function reconciled(
  entityAccess: { readonly before: EntityAccess; readonly after: EntityAccess },
  pair: { readonly before: Selected; readonly after: Selected },
  sides: Sides,
): EntityAccess {
  const [was, is] = [routeIn(sides.before, pair.before), routeIn(sides.after, pair.after)];
  if (!was || !is) return entityAccess.before;
  const place = (field: "sourceLocation" | "shareLocation"): string => {
    const [earlier, later] = [entityAccess.before.definition[field], entityAccess.after.definition[field]];
    if (was.definition[field] === is.definition[field]) return later;
    // A variable that holds a relative path means another place in another file.
    return earlier === later ? `${earlier} (from another folder)` : earlier;
  };
  const isSameAudience = isDeepStrictEqual(
    new Set(audienceOf(was, pair.before.transfer)),
    new Set(audienceOf(is, pair.after.transfer)),
  );
  return {
    ...entityAccess.before,
    definition: {
      ...entityAccess.before.definition,
      sourceLocation: place("sourceLocation"),
      shareLocation: place("shareLocation"),
    },
    audience: (isSameAudience ? entityAccess.after : entityAccess.before).audience,
  };
}

/** Recipients are kept in the state, by the name of their share. */
function audienceOf({ share }: Route, { shareName }: Transfer): string[] {
  const recipients = share.holds === "tables" && share.publishes ? [`the recipients of ${shareName}`] : [];
  return [...(share.audience ?? []), ...(share.channel ? [share.channel] : []), ...recipients];
}

function routeIn({ actual }: Side, one: Selected): Route | undefined {
  const route = actual.get(keyOf(one));
  return route instanceof FreshetError ? undefined : route;
}
