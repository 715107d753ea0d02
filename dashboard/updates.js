// Lets a panel ask for the page to be brought up to date before its next turn.

export const updates = new EventTarget();

// For a change in the page's own state.
export const drawNow = () => updates.dispatchEvent(new Event("draw"));

// For a change in what the member would say.
export const pollNow = () => updates.dispatchEvent(new Event("poll"));
