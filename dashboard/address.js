// The state that lives in the address's fragment: the chosen job, topic, field and view.

const current = () => new URLSearchParams(location.hash.slice(1));

export const chosen = (key) => current().get(key);

// The fragment that has these changes. A null removes its key.
export function addressWith(changes) {
  const state = current();
  for (const [key, value] of Object.entries(changes)) {
    value === null ? state.delete(key) : state.set(key, value);
  }
  return `#${state}`;
}

// Changes the fragment without a step in the history.
export function remember(changes) {
  history.replaceState(null, "", addressWith(changes));
}

// In a token, a plus is not a space.
const tokenIn = (fragment) => new URLSearchParams(fragment.replaceAll("+", "%2B")).get("token");

// In the tab's storage, a shared screen does not show it.
const keepToken = (token) => sessionStorage.setItem("token", token);

// Takes a token, or a line that ends with an address that has one.
export function enterToken(text) {
  keepToken((tokenIn(text.slice(text.indexOf("#") + 1)) ?? text).trim());
}

// Moves a token out of the address, and returns the one that is kept.
export function takeToken() {
  const given = tokenIn(location.hash.slice(1));
  if (given !== null) {
    keepToken(given);
    remember({ token: null });
  }
  return sessionStorage.getItem("token");
}
