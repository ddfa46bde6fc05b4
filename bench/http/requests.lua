-- For wrk. The argument is a file with the bytes to send, which may be several requests. With a
-- second argument they have no bodies, and are sent one at a time, in turns.
local function take_turns(bytes)
    local requests, last = {}, 0
    for text in bytes:gmatch(".-\r\n\r\n") do
        requests[#requests + 1] = text
    end
    request = function()
        last = last % #requests + 1
        return requests[last]
    end
end

function init(args)
    local file = assert(io.open(args[1], "rb"))
    local bytes = file:read("*a")
    file:close()
    if args[2] then
        return take_turns(bytes)
    end
    -- wrk builds its fixed request with this, once, and then runs no Lua during the load.
    wrk.format = function()
        return bytes
    end
end

function done(summary)
    local errors = summary.errors
    local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
    io.write(string.format("totals %d %d %d\n", summary.requests, summary.bytes, failures))
end
