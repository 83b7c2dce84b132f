# SPDX-License-Identifier: GPL-2.0-only
# orders.pl ROUNDS: formats, parses, groups and sorts records.
use strict;

srand 1;
for (1 .. $ARGV[0]) {
    my $text = join "", map {
        sprintf "customer-%d item-%d %d\n", rand 200, rand 500, rand 10000
    } 1 .. 1000;
    my (@orders, %items, %totals);
    push @orders, { customer => $1, item => $2, cents => $3 }
        while $text =~ /^(\S+) (\S+) (\d+)$/mg;
    for (sort { $a->{item} cmp $b->{item} or $a->{cents} <=> $b->{cents} } @orders) {
        push @{ $items{ $_->{customer} } }, $_->{item};
        $totals{ $_->{customer} } += $_->{cents};
    }
    print "$_ @{ $items{$_} } $totals{$_}\n" for sort keys %items;
}
