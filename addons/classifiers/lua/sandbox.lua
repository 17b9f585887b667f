-- Runs one script with only the globals that are listed here. Returns a problem, or else nil, `matching` and `message`.
local source, name, subject = ...

local OFFERED = "_VERSION assert coroutine error getmetatable ipairs math next pairs pcall rawequal rawget rawset "
  .. "select setmetatable string table tonumber tostring type unpack xpcall"
local WITHHELD = "collectgarbage debug dofile getfenv io load loadfile loadstring module newproxy os package python "
  .. "require setfenv"

local cut = string.sub -- a script can replace what `text:sub` finds
local globals, withheld = { print = function() end }, {}
for word in OFFERED:gmatch("%S+") do globals[word] = _G[word] end
for word in WITHHELD:gmatch("%S+") do withheld[word] = true end
globals._G = globals
string.dump = nil
setmetatable(globals, {
  __metatable = false,
  __index = function(_, word)
    if withheld[word] then
      error("`" .. word .. "` is not available. A script has no files, network, environment or other code to load", 2)
    end
  end,
})

local function judge()
  -- Lua 5.1 trusts compiled code, which could reach outside the interpreter.
  if source:byte(1) == 27 then return "Compiled Lua is not accepted" end
  local chunk, problem = loadstring(source, "=script")
  if not chunk then return problem end
  if name then globals[name] = subject end
  setfenv(chunk, globals)()
  local evaluate = rawget(globals, "evaluate")
  if type(evaluate) ~= "function" then return "The script must define a global function `evaluate`" end
  if not name then return nil, false, "" end

  local result = evaluate(subject)
  if type(result) ~= "table" then
    return "`evaluate` must return a table such as `{matching = true}`, not a value of type " .. type(result)
  end
  local matching, message = rawget(result, "matching"), rawget(result, "message")
  if matching ~= nil and type(matching) ~= "boolean" then
    return "`matching` must be true or false, not a value of type " .. type(matching)
  end
  if message ~= nil and type(message) ~= "string" then
    return "`message` must be a string, not a value of type " .. type(message)
  end
  return nil, matching == true, message or ""
end

local finished, problem, matching, message = pcall(judge)
if finished and not problem then return false, matching, cut(message, 1, 1000) end
if type(problem) ~= "string" then problem = "The script raised an error of type " .. type(problem) end
return cut(problem, 1, 1000), false, ""
