import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { ComponentType, ReactNode } from "react";
import type { DatasetListing } from "../../index.js";
import { request } from "../api/client.js";
import { NotFound } from "../shell/not-found.js";
import { Loaded } from "../ui/loaded.js";

export function useDatasets(): UseQueryResult<DatasetListing[]> {
  return useQuery({
    queryKey: ["datasets"],
    queryFn: async () => (await request<{ datasets: DatasetListing[] }>("GET", "/datasets")).datasets,
    refetchOnMount: "always",
  });
}

/** As `WithTransfer`, for the dataset that the address names. */
export function WithDataset({ page: View }: { page: ComponentType<{ dataset: DatasetListing }> }): ReactNode {
  const name = decodeURIComponent(location.pathname.split("/")[2] ?? "");
  return (
    <Loaded query={useDatasets()} label="Loading the dataset">
      {(datasets) => {
        const dataset = datasets.find((one) => one.name === name);
        return dataset ? <View key={name} dataset={dataset} /> : <NotFound what="dataset" />;
      }}
    </Loaded>
  );
}
