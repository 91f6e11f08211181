import { AddressIndex } from "./address-index.js";
import type { Checker } from "./checker.js";
import type { Route } from "./config.js";
import type { Path } from "./yaml-file.js";

export interface PlacedRoute {
  /** Such as `sales.orders`. */
  readonly label: string;
  readonly at: Path;
  readonly shareName: string;
  readonly route: Route;
}

/** Refuses a config whose entities would write over each other, or read back what Freshet writes. */
export function checkOverlaps(routes: readonly PlacedRoute[], stateAddress: string, checker: Checker): void {
  const placed = routes.map(({ route, ...rest }) => ({
    ...rest,
    reads: route.source.locate(route.location).address,
    writes: route.share.locate(route.target).address,
    hides: route.share.privateAddress(route.target),
    shareRoot: route.share.holds === "files" || route.share.publishes ? route.share.locate("").address : undefined,
  }));
  const exposed = new Set<string>();
  const index = (): AddressIndex<{ readonly label: string }> => new AddressIndex();
  const all = { writes: index(), hides: index(), shareRoots: index() };
  const earlier = { writes: index(), hides: index() };
  for (const one of placed) {
    all.writes.add(one.writes, one);
    all.hides.add(one.hides, one);
    if (one.shareRoot) all.shareRoots.add(one.shareRoot, one);
  }

  for (const one of placed) {
    const target = [...one.at, "target"];
    const location = [...one.at, "location"];
    const privatePlace = ["shares", one.shareName, "private"];

    const sameTarget = earlier.writes.overlapping(one.writes);
    const samePrivatePlace = earlier.hides.overlapping(one.hides);
    earlier.writes.add(one.writes, one);
    earlier.hides.add(one.hides, one);
    if (sameTarget) {
      checker.error(
        target,
        `${one.label} and ${sameTarget.label} write to the same target, or one inside the other. Give one another target.`,
      );
    } else if (samePrivatePlace) {
      checker.error(
        privatePlace,
        `${one.label} and ${samePrivatePlace.label} would use the same private place. Give each share its own.`,
      );
    }

    if (one.writes.startsWith(one.reads)) {
      checker.error(
        target,
        "The share is inside this entity's own source, so it would deliver its own output. Move the share, or narrow location.",
      );
    } else if (one.reads.startsWith(one.writes)) {
      checker.error(
        target,
        "The source is inside this entity's own target, so it would write over its input. Move the share.",
      );
    } else if (stateAddress.startsWith(one.reads)) {
      checker.error(
        location,
        "The state folder is inside this location, and would be delivered. Move stateDir, or narrow location.",
      );
    } else if (all.hides.within(one.reads)) {
      checker.error(
        location,
        "A share's private place is inside this location, and would be delivered. Set that share's private, or narrow location.",
      );
    }
    if (stateAddress.startsWith(one.writes)) {
      checker.error(target, "The state folder is inside this target, where consumers could read it. Move stateDir.");
    }

    if (all.writes.overlapping(one.hides)) {
      checker.error(
        privatePlace,
        `The private place of ${one.label} overlaps a target. Set private to a place outside the share.`,
      );
    } else if (!exposed.has(one.shareName) && all.shareRoots.around(one.hides)) {
      exposed.add(one.shareName);
      checker.warn(
        privatePlace,
        "This private place is inside a share, so that share's consumers may be able to read previous generations, and what select and where keep from them. Set private to a place outside it.",
      );
    }
  }
}
