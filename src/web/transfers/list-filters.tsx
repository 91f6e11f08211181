import type { ReactNode } from "react";
import { Choice, SearchField } from "../ui/fields.js";
import { useSearchParam } from "../ui/use-search-param.js";

/** Sets `search` and `only` in the address, for a list of standings. `troubled` is how many need attention. */
export function ListFilters({ searchLabel, troubled }: { searchLabel: string; troubled: number }): ReactNode {
  const [search, setSearch] = useSearchParam("search");
  const [only, setOnly] = useSearchParam("only");
  return (
    <div className="toolbar">
      <SearchField label={searchLabel} value={search} onChange={setSearch} />
      <Choice
        label="Show"
        look="segments"
        value={only}
        onChange={setOnly}
        options={[
          ["", "All"],
          ["attention", `Needs attention (${troubled})`],
        ]}
      />
    </div>
  );
}
