# Prints the version of Sisimai 4 and how many of the given mails it reads per CPU second, from memory and warmed up.
use strict;
use warnings;
use Sisimai;
use Sisimai::Data;
use Sisimai::Message;

my ($seconds, @files) = @ARGV;
my @mails = map { local $/; open my $file, '<:raw', $_ or die "$_: $!"; scalar <$file> } @files;

sub cpu_seconds { my ($user, $system) = times; return $user + $system }

sub read_all {
    for my $mail (@mails) {
        my $message = Sisimai::Message->new(data => $mail) or next;
        Sisimai::Data->make(data => $message, delivered => 1);
    }
}

local $SIG{__WARN__} = sub { };
read_all();
my ($start, $count) = (cpu_seconds(), 0);
while (cpu_seconds() - $start < $seconds) { read_all(); $count += @mails }
printf "%s %d\n", Sisimai->version, $count / (cpu_seconds() - $start);
