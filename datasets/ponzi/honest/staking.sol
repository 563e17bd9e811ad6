// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

// Rewards in another token, at a rate that the owner funds for a period.
contract PeriodRewards is Money {
    IERC20 public rewardsToken;
    uint public rewardRate;
    uint public periodFinish;
    uint public rewardPerTokenStored;
    uint updated;
    uint public totalStaked;
    mapping(address => uint) public staked;
    mapping(address => uint) paid;
    mapping(address => uint) rewards;

    modifier update() {
        uint until = min(block.timestamp, periodFinish);
        if (totalStaked > 0) rewardPerTokenStored += (until - updated) * rewardRate * 1e18 / totalStaked;
        updated = until;
        rewards[msg.sender] += staked[msg.sender] * (rewardPerTokenStored - paid[msg.sender]) / 1e18;
        paid[msg.sender] = rewardPerTokenStored;
        _;
    }

    function stake(uint amount) external payable update {
        amount = take(amount);
        totalStaked += amount;
        staked[msg.sender] += amount;
    }

    function withdraw(uint amount) external update {
        staked[msg.sender] -= amount;
        totalStaked -= amount;
        give(msg.sender, amount);
    }

    function getReward() external update {
        uint reward = rewards[msg.sender];
        rewards[msg.sender] = 0;
        rewardsToken.transfer(msg.sender, reward);
    }

    function notifyRewardAmount(uint reward) external onlyOwner update {
        (rewardRate, updated, periodFinish) = (reward / 7 days, block.timestamp, block.timestamp + 7 days);
    }
}

// A farm that mints its reward, takes a deposit fee, and mints a commission for the referrer.
contract ReferralFarm is Money {
    IERC20 public reward;
    uint constant rewardPerBlock = 2 ether;
    uint constant DEPOSIT_FEE = 400;
    uint accPerShare;
    uint lastBlock;
    uint total;
    struct User { uint amount; uint debt; address referrer; }
    mapping(address => User) public userInfo;

    function updatePool() public {
        if (total > 0) accPerShare += (block.number - lastBlock) * rewardPerBlock * 1e12 / total;
        lastBlock = block.number;
    }

    function deposit(uint amount, address referrer) external payable {
        User storage user = harvest();
        if (user.referrer == address(0) && referrer != msg.sender) user.referrer = referrer;
        amount = take(amount);
        uint fee = amount * DEPOSIT_FEE / 10000;
        give(owner, fee);
        user.amount += amount - fee;
        total += amount - fee;
        user.debt = user.amount * accPerShare / 1e12;
    }

    function withdraw(uint amount) external {
        User storage user = harvest();
        require(user.amount >= amount, "withdraw: not good");
        user.amount -= amount;
        total -= amount;
        user.debt = user.amount * accPerShare / 1e12;
        give(msg.sender, amount);
    }

    function harvest() private returns (User storage user) {
        updatePool();
        user = userInfo[msg.sender];
        uint pending = user.amount * accPerShare / 1e12 - user.debt;
        if (pending == 0) return user;
        reward.mint(msg.sender, pending);
        if (user.referrer != address(0)) reward.mint(user.referrer, pending / 50);
    }
}

// A fixed emission in the staked asset itself, shared among stakers.
contract SameAssetEmission is Money {
    uint constant PER_SECOND = UNIT / 1e6;
    uint acc;
    uint last;
    uint total;
    mapping(address => uint) public shares;
    mapping(address => uint) debt;

    function enter(uint amount) external payable { settle(); amount = take(amount); resize(shares[msg.sender] + amount); }
    function leave(uint amount) external { settle(); resize(shares[msg.sender] - amount); give(msg.sender, amount); }
    function claim() external { settle(); resize(shares[msg.sender]); }

    function settle() private {
        if (total > 0) acc += (block.timestamp - last) * PER_SECOND * 1e18 / total;
        last = block.timestamp;
        uint due = shares[msg.sender] * acc / 1e18 - debt[msg.sender];
        if (due > 0) give(msg.sender, due);
    }

    function resize(uint amount) private {
        total = total + amount - shares[msg.sender];
        (shares[msg.sender], debt[msg.sender]) = (amount, amount * acc / 1e18);
    }
}

// A yearly rate, paid only from a reserve that the owner has put in.
contract ReserveStaking is Money {
    uint constant APR = 1200;
    uint public rewardPool;
    mapping(address => uint) public staked;
    mapping(address => uint) since;

    function fundRewards(uint amount) external payable onlyOwner { rewardPool += take(amount); }
    function stake(uint amount) external payable { staked[msg.sender] += take(amount); since[msg.sender] = block.timestamp; }

    function claim() external {
        uint due = staked[msg.sender] * APR * (block.timestamp - since[msg.sender]) / 10000 / 365 days;
        require(due <= rewardPool, "Reward pool is empty");
        rewardPool -= due;
        since[msg.sender] = block.timestamp;
        give(msg.sender, due);
    }

    function unstake() external {
        uint amount = staked[msg.sender];
        staked[msg.sender] = 0;
        give(msg.sender, amount);
    }
}

// A yearly rate, paid only from what the contract holds beyond the stakes.
contract SurplusStaking is Money {
    uint constant APR = 25;
    uint constant LOCK = 30 days;
    uint public totalStaked;
    struct Stake { uint amount; uint start; }
    mapping(address => Stake) public stakes;

    function stake(uint amount) external payable {
        require(stakes[msg.sender].amount == 0, "Already staking");
        amount = take(amount);
        stakes[msg.sender] = Stake(amount, block.timestamp);
        totalStaked += amount;
    }

    function unstake() external {
        Stake memory mine = stakes[msg.sender];
        require(block.timestamp >= mine.start + LOCK, "Still locked");
        uint interest = min(mine.amount * APR * (block.timestamp - mine.start) / 100 / 365 days, held() - totalStaked);
        delete stakes[msg.sender];
        totalStaked -= mine.amount;
        give(msg.sender, mine.amount + interest);
    }
}

// A modest yearly rate that the owner tops up by plain transfers.
contract ToppedUpStaking is Money {
    uint constant RATE = 800;
    mapping(address => uint) public deposited;
    mapping(address => uint) lastClaim;

    function deposit(uint amount) external payable { claim(); deposited[msg.sender] += take(amount); }

    function claim() public {
        uint due = deposited[msg.sender] * RATE * (block.timestamp - lastClaim[msg.sender]) / 365 days / 1e4;
        lastClaim[msg.sender] = block.timestamp;
        if (due > 0) give(msg.sender, due);
    }

    function withdraw(uint amount) external { claim(); deposited[msg.sender] -= amount; give(msg.sender, amount); }
}

// A term deposit with a small bonus that the owner tops up, and a way out without it.
contract TermDeposit is Money {
    uint constant TERM = 180 days;
    uint constant BONUS = 4;
    struct Position { uint amount; uint unlock; }
    mapping(address => Position[]) public positions;

    function lock(uint amount) external payable { positions[msg.sender].push(Position(take(amount), block.timestamp + TERM)); }

    function unlock(uint index) external {
        Position memory mine = positions[msg.sender][index];
        delete positions[msg.sender][index];
        give(msg.sender, mine.amount + (block.timestamp >= mine.unlock ? mine.amount * BONUS / 100 : 0));
    }
}

// A fixed rate in a minted token, with commissions in that token up three levels.
contract MintingStake is Money {
    IERC20 public points;
    uint constant DAILY = 5;
    mapping(address => uint) public staked;
    mapping(address => uint) since;
    mapping(address => address) public referrerOf;

    function stake(address referrer, uint amount) external payable {
        if (staked[referrer] > 0 && referrerOf[msg.sender] == address(0)) referrerOf[msg.sender] = referrer;
        staked[msg.sender] += take(amount);
        since[msg.sender] = block.timestamp;
    }

    function claim() public {
        uint due = staked[msg.sender] * DAILY * (block.timestamp - since[msg.sender]) / 1000 days;
        since[msg.sender] = block.timestamp;
        points.mint(msg.sender, due);
        address up = referrerOf[msg.sender];
        for (uint i; i < 3 && up != address(0); i++) { points.mint(up, due / 20); up = referrerOf[up]; }
    }

    function unstake() external {
        uint amount = staked[msg.sender];
        staked[msg.sender] = 0;
        give(msg.sender, amount);
    }
}

// Leaving takes a request and a wait.
contract Cooldown is Money {
    uint constant WAIT = 10 days;
    mapping(address => uint) public bonded;
    mapping(address => uint) public readyAt;

    function bond(uint amount) external payable { bonded[msg.sender] += take(amount); readyAt[msg.sender] = 0; }
    function requestExit() external { readyAt[msg.sender] = block.timestamp + WAIT; }
    function slash(address who, uint amount) external onlyOwner { bonded[who] -= amount; give(owner, amount); }

    function exit() external {
        require(readyAt[msg.sender] != 0 && block.timestamp >= readyAt[msg.sender], "Cooling down");
        uint amount = bonded[msg.sender];
        bonded[msg.sender] = 0;
        give(msg.sender, amount);
    }
}

// Revenue that the owner brings in is shared among stakers.
contract RevenueShare is Money {
    uint perShare;
    uint total;
    mapping(address => uint) public shares;
    mapping(address => uint) debt;

    function addRevenue(uint amount) external payable { perShare += take(amount) * 1e18 / total; }

    function stake(uint amount) external payable {
        amount = take(amount);
        shares[msg.sender] += amount;
        total += amount;
        debt[msg.sender] += amount * perShare / 1e18;
    }

    function exit() external {
        uint mine = shares[msg.sender];
        uint due = mine + mine * perShare / 1e18 - debt[msg.sender];
        (shares[msg.sender], debt[msg.sender]) = (0, 0);
        total -= mine;
        give(msg.sender, due);
    }
}
