// Proposes a stored policy, or its next version.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { action, heading } from "./parts.js";
import { goTo } from "./policy-version.js";

const example = 'description = "Refunds need a person"\n\n[[rules]]\ntools = ["refund"]\ndecision = "review"';

/** @param {File} file @returns {Promise<string>} */
const base64 = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onload: () => resolve(String(reader.result).replace(/^[^,]*,?/, "")), onerror: () => reject(reader.error) });
  reader.readAsDataURL(file);
});

/** @param {File[]} files */
const modulesOf = (files) => Promise.all(files.filter((file) => !file.name.endsWith(".sig")).map(async (file) => ({
  name: file.name, wasm: await base64(file), signatures: await files.find((other) => other.name === `${file.name}.sig`)?.text(),
})));

/** @param {string | null} name of the version to supersede, if any */
export async function editor(name) {
  /** @type {PolicyVersion | undefined} */
  const old = name ? await get("policies/show", { policy: name }) : undefined;
  const path = h("input", { id: "path", value: old?.path ?? "", readonly: Boolean(old), placeholder: "billing/refunds", autocomplete: "off", autocapitalize: "off" });
  const text = h("textarea", { id: "text", class: "code", rows: 18, spellcheck: "false", placeholder: example });
  const [files, errors] = [h("input", { id: "modules", type: "file", multiple: true }), h("div", "stack")];
  text.value = old?.text ?? "";
  const send = action("Propose", "primary", errors, async () =>
    goTo(await post(`policies/${old ? "supersede" : "propose"}`, { path: path.value.trim(), text: text.value, modules: await modulesOf([...files.files ?? []]) })));
  send.id = "propose";
  return [
    heading(old ? `Supersede ${old.policy}` : "Propose a policy", "Nothing changes until another reviewer ratifies it."),
    h("div", "card pad stack", h("label", "", "Path", path), h("label", "", "Rules, as in the config", text),
      h("label", "", h("span", "", "Modules and their .sig files ", h("small", "", old?.modules ? "those of the old version are kept" : "optional")), files),
      errors, h("div", "", send)),
  ];
}
