// A request as the curl command that repeats it in a POSIX shell.

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** curl reads commas and semicolons in -F itself, and takes the file `-` for its standard input. */
function filePart(name) {
  if (name === "-") return "file=@./-";
  return /^[\w.-]+$/.test(name) ? `file=@${name}` : `file=@"${name.replace(/["\\]/g, "\\$&")}"`;
}

export function curlCommand({ method, url, json, file, accept, saveAs, needsKey }) {
  const implied = json || file ? "POST" : "GET";
  const words = ["curl", ...(method === implied ? [] : ["-X", method]), url];
  if (accept) words.push("-H", `Accept: ${accept}`);
  if (json) words.push("--json", json);
  if (file) words.push("-F", filePart(file.name));
  if (saveAs) words.push("-o", `./${saveAs}`);
  return words.map(quoted).join(" ") + (needsKey ? ' -H "Authorization: Bearer $LEARND_API_KEY"' : "");
}
