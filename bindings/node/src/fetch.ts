// The HTTP hook: rewrites requests to the model APIs, and passes on everything else.

import { FoldError } from "./error.ts";
import { NativeFold, type ReplyFilter, rethrowing } from "./native.ts";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export function foldingFetch(fold: NativeFold, send: Fetch): Fetch {
  return async (input, init) => {
    // Not `instanceof`, since the undici package has a `Request` of its own.
    const request = typeof input === "object" && "url" in input ? input : undefined;
    const url = request?.url ?? String(input);
    const method = (init?.method ?? request?.method ?? "GET").toUpperCase();
    if (!NativeFold.handles(method, url)) return send(input, init);

    const headers = new Headers(init?.headers ?? request?.headers);
    const signal = init?.signal === undefined ? request?.signal : init.signal;
    const original = await readBody(init?.body ?? request?.body, headers, signal);
    let intercepted;
    try {
      const authorization = headers.get("authorization") ?? "";
      intercepted = rethrowing(() => fold.intercept(method, url, authorization, original ?? ""));
    } catch (error) {
      if (error instanceof FoldError) return badRequest(errorBody(error));
      throw error;
    }
    if (intercepted.refusal !== undefined) return badRequest(intercepted.refusal);

    const body = intercepted.body ?? original;
    // `fetch` works out the length itself.
    if (body !== original) headers.delete("content-length");
    const response = await send(input, body === init?.body ? init : { ...init, headers, body });
    return intercepted.replyFilter ? filtered(response, intercepted.replyFilter) : response;
  };
}

/** Reads any form of body, and gives `headers` the type that `fetch` would have taken from it. */
async function readBody(body: RequestInit["body"], headers: Headers, signal: AbortSignal | null | undefined) {
  if (body == null || typeof body === "string") return body ?? undefined;
  const source = new Response(body);
  const type = source.headers.get("content-type");
  if (type !== null && !headers.has("content-type")) headers.set("content-type", type);
  const abortable = source.body?.pipeThrough(new TransformStream(), signal ? { signal } : {});
  return new Uint8Array(await new Response(abortable).arrayBuffer());
}

/**
 * The SDKs take whatever `fetch` throws for a broken connection: they try again, then report that.
 * A 400 is raised at once, with its message. This body has the members that each API's errors have.
 */
function errorBody({ kind, message }: FoldError): string {
  const error = {
    type: `toolfold_${kind}`,
    message: `Toolfold did not send this request: ${message}`,
    code: 400,
    status: "INVALID_ARGUMENT",
  };
  return JSON.stringify({ type: "error", error });
}

function badRequest(json: string): Response {
  return new Response(json, {
    status: 400,
    statusText: "Bad Request",
    headers: { "content-type": "application/json" },
  });
}

function filtered(response: Response, filter: ReplyFilter): Response {
  if (!response.ok || response.body === null) return response;
  const filtering = new TransformStream<Uint8Array, Uint8Array>({
    transform: (bytes, output) => enqueue(output, filter.push(bytes)),
    flush: (output) => enqueue(output, filter.finish()),
  });
  // `fetch` has decoded the body already, and the filter changes its length.
  const headers = new Headers(response.headers);
  headers.delete("content-encoding");
  headers.delete("content-length");
  const { status, statusText, url, redirected, type } = response;
  const result = new Response(response.body.pipeThrough(filtering), { status, statusText, headers });
  return Object.defineProperties(result, {
    url: { value: url },
    redirected: { value: redirected },
    type: { value: type },
  });
}

function enqueue(output: TransformStreamDefaultController<Uint8Array>, bytes: Uint8Array) {
  if (bytes.length > 0) output.enqueue(bytes);
}
