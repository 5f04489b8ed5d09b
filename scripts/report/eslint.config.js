import { defineConfig } from "eslint/config";
import base from "./eslint.base.js";

const parsers = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment"];

export default defineConfig(base, {
  rules: {
    "no-restricted-properties": ["error", ...parsers.map((property) => ({ property, message: "Set data as text." }))],
  },
});
