-- SPDX-License-Identifier: GPL-2.0-only
-- One round: inserts, groups, updates and joins records.
create table orders(id integer primary key, customer text, item text, cents integer);
create index by_item on orders(item);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000)
    insert into orders select i, printf('customer-%d', i * 7919 % 199),
        printf('item-%d', i * 4093 % 499), i * 6007 % 9973 from n;
select customer, group_concat(item), sum(cents) from orders group by customer order by 3;
update orders set item = upper(item) where id % 3 = 0;
select a.customer, max(b.cents) from orders a join orders b using (item) group by 1;
drop table orders;
