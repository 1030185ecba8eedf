package browser_test

import (
	"net/http"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAnOldPageLeavesAPolicysNamesakeAlone(t *testing.T) {
	d := harness.Serve(t)
	d.Guard("shop", newShop(t).URL, `{"version":"1","default":"deny"}`)
	d.Must("scan", "--server", "shop")
	d.Push("shop", shopPolicy)
	v, name := signedIn(t, d, memberToken(d, "admin")), harness.JSON[[]client.Policy](d, "policy", "list", "shop")[0].Name
	address := "servers/shop/policies/" + name
	editor, history, tool := v.get(address), v.get(address+"/history?version=1"), v.get("servers/shop/tool?name=delete_customer")

	d.Must("policy", "remove", "shop", name, "--force")
	d.Push("shop", `{"version":"1","default":"allow"}`)
	d.Push("shop", `{"version":"1","default":"allow","hide":["save_note"]}`)
	const refusal = "another has its name now, at version 2"
	history.submit("rollback").is(http.StatusConflict, refusal)
	history.submit("delete", "confirm", name).is(http.StatusConflict, refusal)
	tool.submit("apply").is(http.StatusConflict, refusal)
	editor = editor.submit("save", "text", shopPolicy+"// more\n").is(http.StatusConflict, refusal)
	editor.submit("overwrite").has("version 3")
}
