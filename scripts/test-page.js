// Runs inside the page of testcases/programs/examples/dot_product.sy, and replaces it by a list of verdicts.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const text = selector => all(selector).map(row => row.textContent).join("\n");
  const containing = (selector, part) => all(selector).find(element => element.textContent.includes(part));
  const press = key => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
  const checks = {
    "picking a source line lights its IR and assembly, and nothing else"() {
      containing("#source div", "sum = sum +").click();
      const [ir, code] = [text("#stage .picked"), text("#assembly .picked")];
      return ir.includes("mul") && /mul|mla|madd/.test(code) && !ir.includes("getarray") && !code.includes("getarray");
    },
    "the picked line stays lit in the allocated code"() {
      containing("#stages button", "allocation").click();
      return /mul|mla|madd/i.test(text("#stage .picked"));
    },
    "picking an instruction lights its source line"() {
      containing("#assembly div", "putint").click();
      return text("#source .picked").trim() === "putint(product);";
    },
    "inlining marks the call as removed and the body as added"() {
      containing("#stages button", "inline").click();
      const [removed, added] = [text('#stage [data-mark="-"]'), text('#stage [data-mark="+"]')];
      return removed.includes("@dot(") && added.includes("mul") && !(removed + added).includes("getarray");
    },
    "removed lines can be hidden"() {
      document.getElementById("removed").click();
      return all('#stage [data-mark="-"]').every(row => row.offsetHeight === 0);
    },
    "the arrow keys move through stages and lines"() {
      all("#stages button")[0].click();
      press("ArrowRight");
      press("ArrowDown");
      return all("#stages button")[1].hasAttribute("aria-current") && text("#source .picked").trim() === "putch(10);";
    },
    "the page needs no other file": () => all("[src], [href]").length === 0,
  };
  const verdicts = Object.entries(checks).map(([name, check]) => {
    try {
      return `${check() ? "ok" : "FAIL"} ${name}`;
    } catch (error) {
      return `FAIL ${name}: ${error}`;
    }
  });
  const failed = verdicts.filter(verdict => verdict.startsWith("FAIL")).length;
  document.body.textContent = ["", ...verdicts, `page: ${verdicts.length - failed} passed, ${failed} failed`, ""].join("\n");
}
