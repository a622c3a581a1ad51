// Calls to the service. A refusal becomes an Error with the server's own words.

const login = document.getElementById("login");
const unlock = document.getElementById("unlock");
const PATIENCE = 60_000, FILE_PATIENCE = 600_000; // ms to wait for an answer, and for one about a file
let asking = null;

/** Whether the token has been asked for, and not given. */
export const waitsForToken = () => login.open || !unlock.hidden;

/** The query string of the `values` that are set. */
export const query = values => `?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;

/** Ask for the token, once for all the calls that wait. Says whether one was given. */
function askForToken() {
  asking ??= new Promise(resolve => {
    const tried = sessionStorage.getItem("token");
    document.getElementById("refused").textContent = tried ? "That token was refused." : "";
    login.returnValue = "";
    login.onclose = () => {
      const form = login.querySelector("form");
      if (login.returnValue) sessionStorage.setItem("token", form.token.value.trim());
      form.reset();
      asking = null;
      unlock.hidden = Boolean(login.returnValue);
      resolve(Boolean(login.returnValue));
    };
    login.showModal();
  });
  return asking;
}

/** The answer to a request. A failure has the `status` of the answer, if there was one. */
export async function request(method, path, body, more) {
  const token = sessionStorage.getItem("token");
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const signal = AbortSignal.timeout(isFile || path.startsWith("catalogue") ? FILE_PATIENCE : PATIENCE);
  const options = { method, headers, body: isFile ? body : JSON.stringify(body), signal, ...more };
  const answer = await fetch(path, options).catch(() => {
    throw new Error("the server does not answer");
  });
  if (answer.ok) return answer;
  if (answer.status === 401 && await askForToken()) return request(method, path, body, more);
  const { detail } = await answer.json().catch(() => ({}));
  const error = new Error(detail ?? `the server answered with status ${answer.status}`);
  throw Object.assign(error, { status: answer.status });
}

export const call = async (...what) => (await request(...what)).json();
