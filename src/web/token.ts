import { ApiError } from "../client/http.ts";
import { h } from "../transcript/html/markup.ts";
import { bar, fill, main } from "./dom.ts";

const KEY = "countersign.token";

/** Shows a view with the API's token, and asks for one until the server takes it. It is kept for this tab alone. */
export async function withToken(show: (token: string) => Promise<void>): Promise<void> {
  for (let problem = ""; ; ) {
    const token = sessionStorage.getItem(KEY) ?? (await askForToken(problem));
    problem = "The server refused that token. If it has none set, this view is closed.";
    // No header can carry any other character.
    if (/[^\x20-\xff]/.test(token)) continue;
    sessionStorage.setItem(KEY, token);
    try {
      return await show(token);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401)) throw error;
      sessionStorage.removeItem(KEY);
    }
  }
}

export function signOut(): void {
  sessionStorage.removeItem(KEY);
  location.reload();
}

function askForToken(problem: string): Promise<string> {
  fill(bar, "");
  fill(
    main,
    h`<form class="card gate">
<h2>For the operator</h2>
<label for="token">Enter the server's <code>COUNTERSIGN_API_TOKEN</code>. It is kept until this tab closes.</label>
<input id="token" type="password" autocomplete="current-password" required>
${problem && h`<p role="alert">${problem}</p>`}
<button>Sign in</button>
</form>`,
  );
  const input = main.querySelector("input") as HTMLInputElement;
  input.focus();
  return new Promise((resolve) => {
    main.onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
      fill(main, "");
    };
  });
}
