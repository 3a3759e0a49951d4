import type { z } from "zod";
import type { Adapter } from "./contract.js";

/** Each adapter is loaded only when a configuration names it. */
const ADAPTERS = {
  custom: () => import("./custom/index.js"),
  generic: () => import("./generic/index.js"),
  mailgun: () => import("./mailgun/index.js"),
  smtp: () => import("./smtp/index.js"),
};

export type ProviderType = keyof typeof ADAPTERS;

export const PROVIDER_TYPES = Object.keys(ADAPTERS) as [ProviderType, ...ProviderType[]];

export type AdapterSettings = {
  [Type in ProviderType]: { type: Type } & z.input<Awaited<ReturnType<(typeof ADAPTERS)[Type]>>["adapter"]["settings"]>;
}[ProviderType];

export const loadAdapter = async (type: ProviderType): Promise<Adapter> => (await ADAPTERS[type]()).adapter;
