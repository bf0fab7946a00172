-- For wrk: Chat Completions requests with a history of calls and results.
-- Arguments: its size in bytes, and "new" if no two requests are to begin alike.
local rest, fresh
local sent = 0

function init(args)
  local rounds, size = {}, 0
  while size < tonumber(args[1]) - 300 do
    local id = "call_" .. #rounds
    local round = ',{"role":"assistant","tool_calls":[{"id":"' .. id .. '","type":"function","function":'
      .. '{"name":"bash","arguments":"{\\"command\\":\\"go test ./...\\"}"}}]},'
      .. '{"role":"tool","tool_call_id":"' .. id .. '","content":"' .. string.rep('ok  \\texample.com/some/package\\t0.012s\\n', 8) .. '"}'
    rounds[#rounds + 1] = round
    size = size + #round
  end
  rest = table.concat(rounds) .. ',{"role":"user","content":"ping"}]}'
  fresh = args[2] == "new"
end

function request()
  if fresh then sent = sent + 1 end
  local body = '{"model":"any","stream":true,"messages":[{"role":"user","content":"Task ' .. sent .. '"}' .. rest
  return wrk.format("POST", "/v1/chat/completions", { ["Content-Type"] = "application/json" }, body)
end
