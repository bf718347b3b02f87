// An identity provider without registration, in the shapes that Okta, Entra ID and Cognito document.
// It knows one public client, and its user approves at once.
import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export const CLIENT_ID = "registered-by-hand";

export interface Shape {
  /** The issuer's path. */
  path: string;
  /** All three take PKCE, but not all say so in their metadata. */
  declaresPkce: boolean;
  /** `gateway.oidc` for a gateway at `url`, as the manual has it. */
  settings(url: string): { scopes: string[]; profileClaim: string; audience?: string };
  /** An access token's own claims. */
  claims(url: string, resource: string | null): object;
}

const groups = ["helpdesk", "finance"];

export const SHAPES: Record<string, Shape> = {
  Okta: {
    path: "/oauth2/default",
    declaresPkce: true,
    settings: () => ({ scopes: ["mcp"], profileClaim: "groups" }),
    claims: (url) => ({ aud: url, cid: CLIENT_ID, scp: ["mcp"], groups }),
  },
  "Entra ID": {
    path: "/tenant/v2.0",
    declaresPkce: false,
    settings: (url) => ({ scopes: [`${url}/use`], profileClaim: "roles", audience: "api-id" }),
    claims: () => ({ aud: "api-id", tid: "tenant", azp: CLIENT_ID, scp: "use", roles: groups }),
  },
  Cognito: {
    path: "/eu-west-1_pool",
    declaresPkce: false,
    settings: (url) => ({ scopes: [`${url}/use`], profileClaim: "cognito:groups" }),
    claims: (url, resource) => ({
      aud: resource ?? undefined,
      client_id: CLIENT_ID,
      token_use: "access",
      scope: `${url}/use`,
      "cognito:groups": groups,
    }),
  },
};

/** Serves the gateway at `url`, and sends a browser only to `redirectUri`. */
export async function startProvider(shape: Shape, url: string, redirectUri: string) {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const codes = new Map<string, URLSearchParams>();
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");

  function token(resource: string | null) {
    const exp = Math.floor(Date.now() / 1000) + 3600;
    const claims = { iss: issuer, sub: "ada", exp, ...shape.claims(url, resource) };
    const signed = `${encode({ alg: "RS256", kid: "1" })}.${encode(claims)}`;
    return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams: asked } = new URL(request.url ?? "", origin);
    const reply = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    switch (pathname) {
      case `${shape.path}/.well-known/openid-configuration`:
        return reply(200, {
          issuer,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          jwks_uri: `${origin}/keys`,
          response_types_supported: ["code"],
          subject_types_supported: ["public"],
          id_token_signing_alg_values_supported: ["RS256"],
          token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"],
          code_challenge_methods_supported: shape.declaresPkce ? ["S256"] : undefined,
        });
      case "/keys":
        return reply(200, { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "1" }] });
      case "/authorize": {
        const scopes = asked.get("scope")?.split(" ") ?? [];
        const isKnown = asked.get("client_id") === CLIENT_ID && asked.get("redirect_uri") === redirectUri;
        if (!isKnown || !shape.settings(url).scopes.every((scope) => scopes.includes(scope))) {
          return reply(400, { error: "invalid_request", asked: Object.fromEntries(asked) });
        }
        const code = randomUUID();
        codes.set(code, asked);
        const answer = new URLSearchParams({ code, state: asked.get("state") ?? "" });
        return response.writeHead(302, { location: `${redirectUri}?${answer}` }).end();
      }
      case "/token": {
        const form = new URLSearchParams(await text(request));
        const approved = codes.get(form.get("code") ?? "");
        codes.delete(form.get("code") ?? "");
        const proof = createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url");
        if (approved?.get("code_challenge") !== proof) return reply(400, { error: "invalid_grant" });
        const access_token = token(approved.get("resource"));
        return reply(200, { token_type: "Bearer", access_token, expires_in: 3600 });
      }
      default:
        return reply(404, {});
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const issuer: string = origin + shape.path;
  return { issuer, token, stop: () => void server.close().closeAllConnections() };
}
