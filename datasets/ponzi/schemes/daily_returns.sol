// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

// A daily percentage until a deposit has doubled, with three levels of commission.
contract CappedDaily is Money {
    uint public constant BASE_PERCENT = 15;
    uint public constant PERCENTS_DIVIDER = 1000;
    uint public constant TIME_STEP = 1 days;
    uint[] public REFERRAL_PERCENTS = [50, 20, 5];
    struct Deposit { uint amount; uint withdrawn; uint start; }
    struct User { Deposit[] deposits; uint checkpoint; address referrer; uint bonus; }
    mapping(address => User) users;
    uint public totalInvested;

    function invest(address referrer, uint amount) external payable {
        amount = take(amount);
        require(amount >= UNIT / 20, "Minimum deposit not reached");
        give(owner, amount * 90 / PERCENTS_DIVIDER);
        User storage user = users[msg.sender];
        if (user.referrer == address(0) && users[referrer].deposits.length > 0) user.referrer = referrer;
        address upline = user.referrer;
        for (uint i; i < 3 && upline != address(0); i++) {
            users[upline].bonus += amount * REFERRAL_PERCENTS[i] / PERCENTS_DIVIDER;
            upline = users[upline].referrer;
        }
        if (user.deposits.length == 0) user.checkpoint = block.timestamp;
        user.deposits.push(Deposit(amount, 0, block.timestamp));
        totalInvested += amount;
    }

    function withdraw() external {
        User storage user = users[msg.sender];
        uint total = user.bonus;
        for (uint i; i < user.deposits.length; i++) {
            Deposit storage d = user.deposits[i];
            uint since = d.start > user.checkpoint ? d.start : user.checkpoint;
            uint due = d.amount * BASE_PERCENT / PERCENTS_DIVIDER * (block.timestamp - since) / TIME_STEP;
            due = min(due, d.amount * 2 - d.withdrawn);
            d.withdrawn += due;
            total += due;
        }
        require(total > 0, "User has no dividends");
        (user.bonus, user.checkpoint) = (0, block.timestamp);
        give(msg.sender, min(total, held()));
    }
}

// Plans of different lengths, and a commission that is paid at once.
contract Plans is Money {
    struct Plan { uint lifeDays; uint percent; }
    struct Deposit { uint8 plan; uint amount; uint40 time; }
    Plan[] public plans;
    mapping(address => Deposit[]) deposits;
    mapping(address => uint40) lastPayout;
    mapping(address => address) public upline;
    uint8[] public ref_bonuses = [7, 3, 1];

    constructor() { for (uint d = 7; d < 12; d++) plans.push(Plan(d, 105 + 2 * d)); }

    function deposit(uint8 plan, address sponsor, uint amount) external payable {
        require(plans[plan].lifeDays > 0, "Plan not found");
        amount = take(amount);
        require(amount >= UNIT / 100, "Too little");
        if (upline[msg.sender] == address(0)) upline[msg.sender] = deposits[sponsor].length > 0 ? sponsor : owner;
        deposits[msg.sender].push(Deposit(plan, amount, uint40(block.timestamp)));
        address up = upline[msg.sender];
        for (uint i; i < ref_bonuses.length && up != address(0); i++) {
            give(up, amount * ref_bonuses[i] / 100);
            up = upline[up];
        }
        give(owner, amount / 10);
    }

    function payoutOf(address player) public view returns (uint value) {
        for (uint i; i < deposits[player].length; i++) {
            Deposit storage d = deposits[player][i];
            Plan storage p = plans[d.plan];
            uint from = lastPayout[player] > d.time ? lastPayout[player] : d.time;
            uint to = min(block.timestamp, d.time + p.lifeDays * 86400);
            if (from < to) value += d.amount * (to - from) * p.percent / p.lifeDays / 8640000;
        }
    }

    function withdraw() external {
        uint amount = this.payoutOf(msg.sender);
        require(amount > 0, "Zero amount");
        lastPayout[msg.sender] = uint40(block.timestamp);
        give(msg.sender, amount);
    }
}

// One percent a day up to a cap, with a matching bonus on what the downline withdraws.
contract MatchingBank is Money {
    struct User { address upline; uint referrals; uint direct; uint matched; uint amount; uint paid; uint40 time; }
    mapping(address => User) public users;
    uint public constant CAP = 310;
    uint public total_users;

    function deposit(address sponsor, uint amount) external payable {
        User storage user = users[msg.sender];
        if (user.upline == address(0) && (users[sponsor].time > 0 || sponsor == owner)) {
            user.upline = sponsor;
            users[sponsor].referrals++;
            total_users++;
        }
        require(user.upline != address(0), "No upline");
        require(user.paid >= maxPayoutOf(user.amount), "Deposit already exists");
        amount = take(amount);
        require(amount >= UNIT / 10 && amount <= 100 * UNIT, "Bad amount");
        (user.amount, user.paid, user.time) = (amount, 0, uint40(block.timestamp));
        users[user.upline].direct += amount / 10;
        give(owner, amount / 20);
    }

    function maxPayoutOf(uint amount) public view returns (uint) { return amount * CAP / 100; }

    function withdraw() external {
        User storage user = users[msg.sender];
        uint earned = min(user.amount * ((block.timestamp - user.time) / 1 days) / 100, maxPayoutOf(user.amount)) - user.paid;
        address up = user.upline;
        for (uint i; i < 10 && up != address(0); i++) {
            if (users[up].referrals > i) users[up].matched += earned / 20;
            up = users[up].upline;
        }
        uint amount = earned + user.direct + user.matched;
        require(amount > 0, "Zero payout");
        (user.direct, user.matched) = (0, 0);
        user.paid += earned;
        give(msg.sender, amount);
    }
}

// Interest by the second, with no referrals and no way to have the deposit back.
contract Perpetual is Money {
    uint constant RATE = 462;
    uint constant SCALE = 1e9;
    mapping(address => uint) public stakeOf;
    mapping(address => uint) public since;

    function stake(uint amount) external payable {
        if (stakeOf[msg.sender] > 0) claim();
        amount = take(amount);
        give(owner, amount * 8 / 100);
        stakeOf[msg.sender] += amount;
        since[msg.sender] = block.timestamp;
    }

    function claim() public {
        uint due = stakeOf[msg.sender] * RATE * (block.timestamp - since[msg.sender]) / SCALE;
        since[msg.sender] = block.timestamp;
        give(msg.sender, min(due, held()));
    }
}

// Weekly claims that stop accruing after a week, with part of each put back in.
contract WeeklyCompound is Money {
    uint constant DAILY = 25;
    uint constant WEEK = 7 days;
    uint constant KEPT = 30;
    struct Account { uint principal; uint last; uint bonus; address referrer; }
    mapping(address => Account) public accounts;
    bool public started;

    function start() external onlyOwner { started = true; }

    function deposit(address referrer, uint amount) external payable {
        require(started, "Not started");
        amount = take(amount);
        Account storage a = accounts[msg.sender];
        if (a.referrer == address(0) && referrer != msg.sender) a.referrer = referrer;
        accounts[a.referrer].bonus += amount * 6 / 100;
        a.principal += amount;
        a.last = block.timestamp;
        give(owner, amount * 4 / 100);
    }

    function claimRewards() external {
        Account storage a = accounts[msg.sender];
        require(block.timestamp >= a.last + WEEK, "Too early");
        uint due = a.principal * DAILY * min(block.timestamp - a.last, WEEK) / 1000 / 1 days;
        a.last = block.timestamp;
        a.principal += due * KEPT / 100;
        give(msg.sender, due - due * KEPT / 100);
    }

    function withdrawRef() external {
        uint bonus = accounts[msg.sender].bonus;
        accounts[msg.sender].bonus = 0;
        give(msg.sender, bonus);
    }
}

// The deposit and half as much again after two weeks.
contract FixedTermBoost is Money {
    uint constant TERM = 14 days;
    uint constant PAYBACK = 150;
    struct Ticket { uint amount; uint due; }
    mapping(address => Ticket[]) public tickets;

    function invest(address referrer, uint amount) external payable {
        amount = take(amount);
        tickets[msg.sender].push(Ticket(amount, block.timestamp + TERM));
        give(tickets[referrer].length > 0 ? referrer : owner, amount * 7 / 100);
        give(owner, amount / 10);
    }

    function redeem(uint index) external {
        Ticket memory ticket = tickets[msg.sender][index];
        require(ticket.amount > 0 && block.timestamp >= ticket.due, "Not due");
        delete tickets[msg.sender][index];
        give(msg.sender, ticket.amount * PAYBACK / 100);
    }
}

// Investors go by number, and name their referrer by code.
contract CodedInvestors is Money {
    struct Investor { address account; uint referrer; uint earnings; uint amount; uint last; }
    mapping(uint => Investor) public investors;
    mapping(address => uint) public idOf;
    uint public latestCode = 6666;
    uint constant INTEREST = 37;

    function invest(uint code, uint amount) external payable {
        amount = take(amount);
        require(amount >= UNIT / 100, "Less than the minimum amount of deposit");
        uint id = idOf[msg.sender];
        if (id == 0) {
            id = idOf[msg.sender] = ++latestCode;
            investors[id].account = msg.sender;
            if (investors[code].account != address(0)) investors[id].referrer = code;
        }
        investors[id].amount += amount;
        investors[id].last = block.timestamp;
        uint up = investors[id].referrer;
        for (uint share = 5; share > 1 && up != 0; share -= 2) {
            investors[up].earnings += amount * share / 100;
            up = investors[up].referrer;
        }
        give(owner, amount * 6 / 100);
    }

    function withdraw() external {
        Investor storage me = investors[idOf[msg.sender]];
        require(me.account == msg.sender, "No investments");
        uint due = me.earnings + me.amount * INTEREST / 1000 * (block.timestamp - me.last) / 1 days;
        (me.earnings, me.last) = (0, block.timestamp);
        give(msg.sender, due);
    }
}

// A daily return with commissions, in which the deposit can also be taken back, less a penalty.
contract StakeAndRefer is Money {
    uint constant DAILY_ROI = 20;
    mapping(address => uint) public staked;
    mapping(address => uint) last;
    mapping(address => address) public sponsor;

    function stake(address referrer, uint amount) external payable {
        amount = take(amount);
        if (sponsor[msg.sender] == address(0) && staked[referrer] > 0) sponsor[msg.sender] = referrer;
        address up = sponsor[msg.sender];
        for (uint level = 1; level <= 4 && up != address(0); level++) {
            give(up, amount * 6 / 100 / level);
            up = sponsor[up];
        }
        staked[msg.sender] += amount;
        last[msg.sender] = block.timestamp;
        give(owner, amount * 3 / 100);
    }

    function harvest() public {
        uint due = staked[msg.sender] * DAILY_ROI * (block.timestamp - last[msg.sender]) / 1000 days;
        last[msg.sender] = block.timestamp;
        give(msg.sender, due);
    }

    function unstake() external {
        uint amount = staked[msg.sender];
        staked[msg.sender] = 0;
        give(msg.sender, amount * 90 / 100);
    }
}

// Three percent a day on a deposit that can be taken back.
contract HighYieldSavings is Money {
    mapping(address => uint) public savings;
    mapping(address => uint) last;

    function deposit(uint amount) external payable {
        amount = take(amount);
        give(owner, amount / 20);
        savings[msg.sender] += amount;
        last[msg.sender] = block.timestamp;
    }

    function withdraw() external {
        uint amount = savings[msg.sender];
        savings[msg.sender] = 0;
        give(msg.sender, min(held(), amount + amount * 3 * (block.timestamp - last[msg.sender]) / 100 days));
    }
}

// A daily return that is paid only to members who have brought in enough others.
contract GatedReturn is Money {
    struct Member { address sponsor; uint directs; uint volume; uint amount; uint last; }
    mapping(address => Member) public members;

    function join(address sponsor, uint amount) external payable {
        require(members[sponsor].amount > 0 || sponsor == owner, "Invalid sponsor");
        amount = take(amount);
        members[msg.sender] = Member(sponsor, 0, 0, amount, block.timestamp);
        members[sponsor].directs++;
        for (uint i; i < 12 && sponsor != address(0); i++) {
            members[sponsor].volume += amount;
            sponsor = members[sponsor].sponsor;
        }
        give(owner, amount / 8);
    }

    function withdrawROI() external {
        Member storage me = members[msg.sender];
        require(me.directs >= 6 && me.volume >= 50 * me.amount, "Rank too low");
        uint due = me.amount * (block.timestamp - me.last) / 50 days;
        me.last = block.timestamp;
        give(msg.sender, due);
    }
}

// Returns are credited by the clock, and paid against the operator's signature.
contract SignedReturns is Money {
    mapping(address => address) public referrerOf;
    mapping(address => uint) public invested;
    mapping(address => uint) public referralBonus;
    mapping(address => uint) public checkpoint;

    function invest(address referrer, uint amount) external payable {
        amount = take(amount);
        require(invested[referrer] > 0 || referrer == owner, "Invalid referrer");
        referrerOf[msg.sender] = referrer;
        invested[msg.sender] += amount;
        checkpoint[msg.sender] = block.timestamp;
        for (uint i; i < 5 && referrer != address(0); i++) {
            referralBonus[referrer] += amount * (5 - i) / 100;
            referrer = referrerOf[referrer];
        }
    }

    function withdraw(uint8 v, bytes32 r, bytes32 s) external {
        require(ecrecover(keccak256(abi.encode(msg.sender, checkpoint[msg.sender])), v, r, s) == owner && v > 26);
        uint due = referralBonus[msg.sender] + invested[msg.sender] * (block.timestamp - checkpoint[msg.sender]) / 40 days;
        (referralBonus[msg.sender], checkpoint[msg.sender]) = (0, block.timestamp);
        give(msg.sender, due);
    }
}

// Small claims, of which the owner must approve every sixth.
contract ThrottledReturn is Money {
    mapping(address => uint) public principal;
    mapping(address => uint) last;
    mapping(address => uint8) claims;
    mapping(address => uint) public refBonus;

    function invest(address referrer, uint amount) external payable {
        amount = take(amount);
        principal[msg.sender] += amount;
        last[msg.sender] = block.timestamp;
        if (principal[referrer] > 0) refBonus[referrer] += amount / 25;
        give(owner, amount / 10);
    }

    function approveClaims(address investor) external onlyOwner { claims[investor] = 0; }

    function withdraw() external {
        require(claims[msg.sender]++ < 5, "Approval needed");
        uint due = principal[msg.sender] * min(block.timestamp - last[msg.sender], 2 days) / 25 days + refBonus[msg.sender];
        (last[msg.sender], refBonus[msg.sender]) = (block.timestamp, 0);
        give(msg.sender, due);
    }
}
