import js from "@eslint/js";

// Paths start at the repository's root, from which `npm run lint` calls eslint.
export default [
  js.configs.recommended,
  {
    files: ["host/console/pages/**/*.js"],
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc"].map((property) => ({
          property,
          message: "Make text nodes with dom.js, so that an agent's text stays text.",
        })),
      ],
    },
  },
];
