// Enrols a passkey, and signs approvals with one.

import { post, session } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { action, card, heading, notice } from "./parts.js";

/** @param {() => Promise<Credential | null>} ask */
async function ceremony(ask) {
  if (!window.PublicKeyCredential) throw new Error("Browsers offer passkeys only over HTTPS or at localhost. Open the console there.");
  try {
    return /** @type {PublicKeyCredential} */ (await ask()).toJSON();
  } catch (error) {
    const name = error instanceof DOMException && error.name;
    if (name === "NotAllowedError") throw new Error("The passkey prompt was closed or timed out. Nothing has changed.", { cause: error });
    if (name === "InvalidStateError") throw new Error("This device already has a passkey that the config lists.", { cause: error });
    throw error;
  }
}

/** Returns an assertion that agrees to one request. @param {string} id @param {boolean | undefined} grant */
export const sign = (id, grant) => assert(`requests/${id}/challenge`, { grant });

/** Answers the challenge that an operation gives. @param {string} path @param {object} decision */
export async function assert(path, decision) {
  const { publicKey } = await post(path, decision);
  return ceremony(() => navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(publicKey) }));
}

export async function passkeys() {
  const [errors, second] = [h("div", "stack"), h("div", "stack tight", h("p", "soft", "The lines to add appear here once you have created the passkey."))];
  const enrol = action([icon("passkeys"), "Create a passkey"], "primary", errors, async () => {
    const { publicKey } = await post("passkeys/challenge", {});
    const credential = await ceremony(() => navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(publicKey) }));
    const { config } = await post("passkeys", { credential });
    const copy = action("Copy", "", errors, () => navigator.clipboard.writeText(config).then(() => fill(copy, "Copied")));
    fill(second, notice("info", "It does not count yet.", "Put this public key in the table shown, beside any passkeys there, or send it to whoever keeps the config."),
      h("div", { id: "line", class: "value prose" }, config), h("div", "", copy));
  });
  enrol.id = "enrol";
  return [
    heading("Passkeys", "A rule can demand a passkey with each approval. It signs that one request, and needs you at your device."),
    card("1. Create it on this device", "", h("div", "pad stack",
      h("p", "", "It will belong to ", h("b", "", session.reviewer.name), ", and work only at ", h("code", "", location.hostname), ". Your device asks for a fingerprint, face or PIN."),
      h("div", "", enrol), errors)),
    card("2. Add it to the config", "", h("div", { class: "pad", "aria-live": "polite" }, second)),
  ];
}
