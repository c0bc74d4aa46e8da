// Trades the token for a cookie and a key. A link has it after the #, which browsers send to no server.
"use strict";
const gate = {
  store: document.documentElement.dataset.server,

  async logIn(token) {
    try {
      const answer = await fetch("login", { method: "POST", body: token, referrerPolicy: "same-origin" });
      if (!answer.ok) return await answer.text();
      localStorage.setItem(gate.store, await answer.text());
      location.reload();
    } catch {
      return "The server does not answer, or this browser keeps no data for it.";
    }
  },

  ask(problem) {
    document.body.innerHTML = `<form><h1>zsx</h1>
      <p>This browser needs the token. Open the link that <code>zsx serve</code> printed, or paste it here.</p>
      <input type="password" aria-label="Token" placeholder="Link or token" autocomplete="current-password" required>
      <button>Open</button><output role="alert"></output></form>`;
    const [field, , output] = document.forms[0].elements;
    output.value = problem ?? "";
    document.forms[0].onsubmit = async (event) => {
      event.preventDefault();
      output.value = (await gate.logIn(field.value.trim().split("#token=").pop())) ?? "";
    };
  },

  // True if the page is to go on and show the app.
  async pass() {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    const session = new URLSearchParams(location.search).get("session");
    gate.setSession(session);
    if (token) {
      const problem = await gate.logIn(token);
      if (problem) gate.ask(problem);
    } else if (document.body.classList.contains("locked") || !localStorage.getItem(gate.store)) {
      gate.ask();
    } else {
      return true;
    }
  },

  // All else leaves the address: the token, and what textual.js would take for an order.
  setSession(session) {
    history.replaceState(null, "", location.pathname + (session ? `?${new URLSearchParams({ session })}` : ""));
  },
};
gate.passed = new Promise((resolve) => addEventListener("DOMContentLoaded", () => resolve(gate.pass())));
addEventListener("hashchange", gate.pass);
