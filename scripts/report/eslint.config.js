import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const parsers = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment"];

export default defineConfig(tseslint.configs.strictTypeChecked, tseslint.configs.stylisticTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "no-restricted-properties": ["error", ...parsers.map((property) => ({ property, message: "Set data as text." }))],
  },
});
