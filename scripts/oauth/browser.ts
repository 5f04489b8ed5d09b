// A person at a browser: it follows redirects, keeps cookies, and submits each page's form.

/** Gives the text of the last page, or of the first that has `goal`. `typed` fills the fields that a form leaves empty. */
export async function browse(start: string, typed: Record<string, string>, goal?: string) {
  const cookies = new Map<string, string>();
  let url = new URL(start);
  let body: URLSearchParams | undefined;
  for (let step = 0; step < 20; step++) {
    if (url.hostname !== "127.0.0.1") throw new Error(`${url.origin} is not on loopback`);
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.replace(/=.*/, ""), cookie.replace(/;.*/, ""));
    }
    const page = await response.text();
    const [, action, form] = /<form[^>]* action="([^"]*)"(.*?)<\/form>/s.exec(page) ?? [];
    const location = response.headers.get("location");
    const next = location ?? action;
    if (!next || (goal && page.includes(goal))) return page;
    url = new URL(next, url);
    const inputs = [...(form ?? "").matchAll(/<input[^>]* name="([^"]*)"(?: value="([^"]*)")?/g)];
    body = location ? undefined : new URLSearchParams(inputs.map(([, name = "", value]): [string, string] => [name, value ?? typed[name] ?? ""]));
  }
  throw new Error("the sign-in never ends");
}
