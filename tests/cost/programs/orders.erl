% SPDX-License-Identifier: GPL-2.0-only
% erl -run orders main ROUNDS: formats, groups and sorts records.
-module(orders).
-export([main/1]).

main([Rounds]) ->
    rand:seed(exsss, 1),
    repeat(list_to_integer(Rounds)),
    halt().

repeat(0) ->
    ok;
repeat(Rounds) ->
    Orders = lists:foldl(fun(_, Others) -> [order() | Others] end, [], lists:seq(1, 1000)),
    io:format("~w~n", [map_size(group(lists:sort(Orders), #{}))]),
    repeat(Rounds - 1).

order() ->
    {integer_to_binary(rand:uniform(200)), rand:uniform(10000)}.

group([], Accounts) ->
    Accounts;
group([{Customer, Cents} | Rest], Accounts) ->
    group(Rest, Accounts#{Customer => maps:get(Customer, Accounts, 0) + Cents}).
