// Types that the page's modules share. The protocol's types are in messages.d.ts. Only `tsc` loads these files.

type Arguments = Record<string, unknown>;
type Child = Node | string | false | null | undefined;
type Properties = Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>;
type IconName = keyof typeof import("./page/components/icons.js").ICON_PATHS;

/** `abortSignal` is aborted when the screen is unmounted. */
type ScreenFactory = (abortSignal: AbortSignal, query: Record<string, string>) => HTMLElement;
