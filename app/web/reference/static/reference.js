"use strict";
SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#reference",
  validatorUrl: null, // it would send the site's address to a third party
  syntaxHighlight: false,
  defaultModelsExpandDepth: -1,
});
