// Loads the addon that native/lib.rs defines, and converts values and errors for it.

import { createRequire } from "node:module";
import { FOLD_ERROR_KINDS, FoldError, type FoldErrorKind } from "./error.ts";

export interface NativeFold {
  tool(): string;
  toolFor(api: string): string;
  advertisement(): string;
  folded(): string[];
  activate(activation: string): string;
  search(query: string, limit: number): string[];
  save(): string;
  rewrite(api: string, body: string): string;
  intercept(method: string, url: string, authorization: string, body: string | Uint8Array): Intercepted;
}

export interface Intercepted {
  /** Absent if the original is to be sent. */
  body?: string;
  replyFilter?: ReplyFilter;
  /** The body of a 400 to answer with, which makes the SDK ask in a form that can be folded. */
  refusal?: string;
}

export interface ReplyFilter {
  push(bytes: Uint8Array): Uint8Array;
  finish(): Uint8Array;
}

export const NativeFold: {
  new (tools: string, options: string): NativeFold;
  handles(method: string, url: string): boolean;
} = load().Fold;

/** Calls the addon, and makes its errors `FoldError`s. */
export function rethrowing<Result>(call: () => Result): Result {
  try {
    return call();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const kind = FOLD_ERROR_KINDS.find((kind) => kind === code);
    throw kind ? new FoldError(kind, message) : error;
  }
}

export function toJson(value: unknown, kind: FoldErrorKind): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch (cause) {
    throw new FoldError(kind, `the value cannot be written as JSON: ${cause}`, { cause });
  }
}

export function fromUtf8(body: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(body);
  } catch (cause) {
    throw new FoldError("body", "cannot fold the request: it is not UTF-8", { cause });
  }
}

function load() {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url)(`../addons/${platform}.node`);
  } catch (cause) {
    const advice = "Leave the package out of any bundle, or build it on this platform with `npm pack`.";
    throw new Error(`toolfold-agents cannot load its addon for ${platform}. ${advice}`, { cause });
  }
}
