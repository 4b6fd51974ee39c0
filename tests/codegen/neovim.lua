-- Edits a project as a user would, and writes what Neovim then shows to seen.json.
local seen = {}

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 5), "gave up waiting for " .. what)
end

local function wait_for_diagnostics(count)
  wait_for(count .. " diagnostics", function() return #vim.diagnostic.get(0) == count end)
  return vim.diagnostic.get(0)
end

local function go_to(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern, "c") > 0, pattern)
end

local function ask(method)
  local parameters = vim.lsp.util.make_position_params(0, "utf-16")
  return select(2, next(vim.lsp.buf_request_sync(0, method, parameters, 60000))).result
end

local function take_action(title)
  local is_taken = false
  vim.ui.select = function(actions, options, choose)
    for _, action in ipairs(actions) do
      if options.format_item(action):find(title, 1, true) then choose(action) end
    end
    is_taken = true
  end
  vim.lsp.buf.code_action()
  wait_for(title, function() return is_taken end)
end

local function edit()
  vim.cmd("edit derivatives.yaml")
  local found = wait_for_diagnostics(1)[1]
  seen.underlined = vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.end_col)
  go_to("slef")
  take_action("Write 'self'")
  wait_for_diagnostics(0)

  vim.cmd([[call feedkeys("A * 3\<Esc>", "x")]])
  seen.after_typing = wait_for_diagnostics(1)[1].code
  vim.cmd([[call feedkeys("$3Xx", "x")]])
  wait_for_diagnostics(0)

  go_to("cube")
  seen.hover = ask("textDocument/hover").contents.value
  seen.outline = vim.tbl_map(function(each) return each.name end, ask("textDocument/documentSymbol"))
  go_to([[self\.\zssquare]])
  seen.completions = vim.tbl_map(function(each) return each.label end, ask("textDocument/completion"))

  go_to("triple")
  vim.lsp.buf.definition()
  wait_for("the jump", function() return vim.fn.expand("%:t") ~= "derivatives.yaml" end)
  seen.definition = { vim.fn.expand("%:t"), vim.fn.getline(".") }

  vim.cmd("edit native_functions.yaml")
  go_to("blur")
  take_action("Add an entry")
  seen.entries = vim.fn.getbufline("derivatives.yaml", 1, "$")
end

local is_done, failure = pcall(edit)
seen.failure = not is_done and failure or nil
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
