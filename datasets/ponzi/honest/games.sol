// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

// One ticket wins the pot, less a fee and the commissions of referrers.
contract ReferralLottery is Money {
    uint constant PRICE = UNIT / 10;
    address[] public players;
    mapping(address => uint) public commission;
    uint public drawAt = block.timestamp + 1 days;
    uint pot;

    function buyTicket(address referrer) external payable {
        charge(PRICE);
        players.push(msg.sender);
        commission[referrer] += PRICE / 20;
        pot += PRICE * 9 / 10;
    }

    function draw() external {
        require(block.timestamp >= drawAt && players.length > 0, "Too early");
        give(players[uint(keccak256(abi.encode(block.prevrandao, block.timestamp))) % players.length], pot);
        delete players;
        (pot, drawAt) = (0, block.timestamp + 1 days);
    }

    function claimCommission() external {
        uint due = commission[msg.sender];
        commission[msg.sender] = 0;
        give(msg.sender, due);
    }
}

// An oracle supplies the random number, and three players share the pot.
contract OracleRaffle is Money {
    uint constant PRICE = UNIT / 5;
    address public oracle;
    address[] public entrants;
    mapping(address => uint) public prizes;

    function enter() external payable { charge(PRICE); entrants.push(msg.sender); }

    function fulfil(uint randomness) external {
        require(msg.sender == oracle, "Only the oracle");
        for (uint i; i < 3; i++) prizes[entrants[uint(keccak256(abi.encode(randomness, i))) % entrants.length]] += held() * 3 / 10;
        delete entrants;
    }

    function claimPrize() external {
        uint prize = prizes[msg.sender];
        prizes[msg.sender] = 0;
        give(msg.sender, prize);
    }
}

// A bet against the house, settled by a later block's hash.
contract Dice is Money {
    uint constant PAYS = 196;
    struct Bet { uint amount; uint placed; }
    mapping(address => Bet) public bets;

    function bet(uint amount) external payable { bets[msg.sender] = Bet(take(amount), block.number); }

    function settle() external {
        Bet memory mine = bets[msg.sender];
        require(mine.amount > 0 && block.number > mine.placed, "Wait a block");
        delete bets[msg.sender];
        if (uint(keccak256(abi.encode(blockhash(mine.placed), msg.sender))) % 2 == 0) give(msg.sender, mine.amount * PAYS / 100);
    }
}

// Those who backed the right outcome share the stakes.
contract Prediction is Money {
    mapping(address => mapping(uint => uint)) public stakes;
    uint[3] public totals;
    uint public outcome;
    uint public close = block.timestamp + 7 days;

    function back(uint side, uint amount) external payable {
        require(block.timestamp < close && (side == 1 || side == 2), "Closed");
        amount = take(amount);
        stakes[msg.sender][side] += amount;
        totals[side] += amount;
    }

    function resolve(uint side) external onlyOwner { outcome = side; }

    function claim() external {
        require(outcome != 0, "Not resolved");
        uint mine = stakes[msg.sender][outcome];
        stakes[msg.sender][outcome] = 0;
        give(msg.sender, mine * (totals[1] + totals[2]) * 97 / 100 / totals[outcome]);
    }
}

// A game's shop, in which players buy levels and nobody is paid.
contract LevelShop is Money {
    uint constant PRICE = UNIT / 50;
    struct Player { uint id; uint level; uint joined; }
    mapping(address => Player) public players;
    mapping(uint => address) public playerById;
    uint public playerCount;

    function register() external payable {
        require(players[msg.sender].id == 0, "User exists");
        charge(PRICE);
        players[msg.sender] = Player(++playerCount, 1, block.timestamp);
        playerById[playerCount] = msg.sender;
    }

    function isUserExists(address who) external view returns (bool) { return players[who].id != 0; }
    function levelUp() external payable { charge(PRICE * ++players[msg.sender].level); }
    function withdraw() external onlyOwner { give(owner, held()); }
}
