// The state that lives in the address's fragment: the chosen job, topic and field.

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

// In the tab's storage, a shared screen does not show it.
export const keepToken = (token) => sessionStorage.setItem("token", token);

// Moves a token out of the address, and returns the one that is kept.
export function takeToken() {
  // In a token, a plus is not a space.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given !== null) {
    keepToken(given);
    remember({ token: null });
  }
  return sessionStorage.getItem("token");
}
