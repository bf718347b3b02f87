export { FoldError, type FoldErrorKind } from "./error.ts";
export type { Fetch } from "./fetch.ts";
export {
  type Activation,
  type Api,
  type ChosenGroup,
  type Declarations,
  Fold,
  type FoldOptions,
  type Group,
  type ObjectSchema,
  type ToolDefinition,
  type Tools,
} from "./fold.ts";
export type { Folded } from "./adapter.ts";
