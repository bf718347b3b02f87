/**
 * - `invalid`: the tools, the options or the API's name are not what they must be.
 * - `duplicate_tool`: two tools have one name.
 * - `schema`: a definition is past the limits, or unusable.
 * - `body`: a request cannot be understood, or cannot be folded safely.
 */
export type FoldErrorKind = (typeof FOLD_ERROR_KINDS)[number];

export const FOLD_ERROR_KINDS = ["invalid", "duplicate_tool", "schema", "body"] as const;

export class FoldError extends Error {
  override readonly name: string = "FoldError";
  readonly kind: FoldErrorKind;

  constructor(kind: FoldErrorKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}
