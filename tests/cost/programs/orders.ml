(* SPDX-License-Identifier: GPL-2.0-only *)
(* orders-ocaml ROUNDS: formats, groups and sorts records. *)
let order _ = (Printf.sprintf "customer-%d" (Random.int 200), Random.int 10000)

let add accounts (customer, cents) =
  let others = Option.value (Hashtbl.find_opt accounts customer) ~default:[] in
  Hashtbl.replace accounts customer (cents :: others)

let () =
  for _ = 1 to int_of_string Sys.argv.(1) do
    let accounts = Hashtbl.create 16 in
    Array.init 1000 order |> Array.to_list |> List.sort compare |> List.iter (add accounts);
    Printf.printf "%d\n%!" (Hashtbl.length accounts)
  done
