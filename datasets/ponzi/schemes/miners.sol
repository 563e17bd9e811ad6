// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

import "money.sol";

abstract contract EggMarket is Money {
    uint constant PSN = 10000;
    uint constant PSNH = 5000;
    uint constant EGGS_A_MINER = 1080000;
    uint public marketEggs;
    mapping(address => uint) public miners;
    mapping(address => uint) claimedEggs;
    mapping(address => uint) lastHatch;

    function calculateTrade(uint rt, uint rs, uint bs) public view returns (uint) {
        return PSN * bs / (PSNH + (PSN * rs + PSNH * rt) / rt);
    }

    function getMyEggs() public view returns (uint) {
        return claimedEggs[msg.sender] + min(EGGS_A_MINER, block.timestamp - lastHatch[msg.sender]) * miners[msg.sender];
    }

    function hatch() internal returns (uint eggs) {
        eggs = getMyEggs();
        miners[msg.sender] += eggs / EGGS_A_MINER;
        (claimedEggs[msg.sender], lastHatch[msg.sender]) = (0, block.timestamp);
        marketEggs += eggs / 5;
    }

    function cash() internal returns (uint value) {
        uint eggs = getMyEggs();
        value = calculateTrade(eggs, marketEggs, held());
        (claimedEggs[msg.sender], lastHatch[msg.sender]) = (0, block.timestamp);
        marketEggs += eggs;
    }
}

// Miners lay eggs, which are sold for a share of the pot.
contract EggMiner is EggMarket {
    mapping(address => address) public referrals;
    bool initialized;

    function seedMarket() external onlyOwner {
        require(marketEggs == 0);
        (initialized, marketEggs) = (true, 108000000000);
    }

    function buyEggs(address ref, uint amount) external payable {
        require(initialized);
        amount = take(amount);
        claimedEggs[msg.sender] += calculateTrade(amount, held() - amount, marketEggs) * 97 / 100;
        give(owner, amount * 3 / 100);
        hatchEggs(ref);
    }

    function hatchEggs(address ref) public {
        if (referrals[msg.sender] == address(0) && ref != msg.sender) referrals[msg.sender] = ref;
        claimedEggs[referrals[msg.sender]] += hatch() / 8;
    }

    function sellEggs() external {
        uint value = cash();
        give(owner, value * 3 / 100);
        give(msg.sender, value - value * 3 / 100);
    }
}

// The same market under other names, with a tax on selling before compounding often enough.
contract TaxedOrchard is EggMarket {
    uint constant TAX = 600;
    uint constant REQUIRED = 5;
    mapping(address => uint) public compounds;

    constructor() { marketEggs = 86400000000; }

    function plant(address friend, uint amount) external payable {
        amount = take(amount);
        require(amount >= UNIT / 50, "Too little");
        claimedEggs[msg.sender] += calculateTrade(amount, held() - amount, marketEggs);
        if (friend != msg.sender) give(friend, amount * 8 / 100);
        give(owner, amount * 5 / 100);
        hatch();
    }

    function replant() external { compounds[msg.sender]++; hatch(); }

    function pick() external {
        uint value = cash();
        if (compounds[msg.sender] < REQUIRED) value -= value * TAX / 1000;
        compounds[msg.sender] = 0;
        give(msg.sender, value);
    }
}

// Buildings earn coins by the hour, and coins are cashed out of the pot.
contract Towers is Money {
    struct Tower { uint coins; uint money; uint yield; uint hour; address ref; }
    mapping(address => Tower) public towers;

    function addCoins(address ref, uint amount) external payable {
        amount = take(amount);
        Tower storage tower = towers[msg.sender];
        if (tower.hour == 0) tower.ref = towers[ref].hour == 0 ? owner : ref;
        towers[tower.ref].money += amount * 7 / 100;
        tower.yield += amount / 800;
        tower.hour = block.timestamp / 3600;
        give(owner, amount * 3 / 100);
    }

    function collectMoney() external {
        Tower storage tower = towers[msg.sender];
        tower.money += min(block.timestamp / 3600 - tower.hour, 24) * tower.yield;
        tower.hour = block.timestamp / 3600;
    }

    function withdrawMoney() external {
        uint amount = towers[msg.sender].money;
        towers[msg.sender].money = 0;
        give(msg.sender, min(amount, held()));
    }
}

// A tenth of each purchase and sale is shared among earlier holders.
contract Hourglass is Money {
    uint constant FEE = 10;
    uint constant MAGNITUDE = 2 ** 64;
    uint public totalSupply;
    uint profitPerShare;
    mapping(address => uint) public balanceOf;
    mapping(address => uint) debt;
    mapping(address => uint) credit;

    function buy(address referrer, uint amount) external payable {
        amount = take(amount);
        uint fee = amount * FEE / 100;
        if (balanceOf[referrer] > 0 && referrer != msg.sender) credit[referrer] += fee / 3;
        if (totalSupply > 0) profitPerShare += (fee - fee / 3) * MAGNITUDE / totalSupply;
        totalSupply += amount - fee;
        balanceOf[msg.sender] += amount - fee;
        debt[msg.sender] += profitPerShare * (amount - fee);
    }

    function dividendsOf(address holder) public view returns (uint) {
        return (profitPerShare * balanceOf[holder] - debt[holder]) / MAGNITUDE + credit[holder];
    }

    function withdraw() public {
        uint due = dividendsOf(msg.sender);
        (debt[msg.sender], credit[msg.sender]) = (profitPerShare * balanceOf[msg.sender], 0);
        give(msg.sender, due);
    }

    function exit() external {
        withdraw();
        uint shares = balanceOf[msg.sender];
        (balanceOf[msg.sender], debt[msg.sender]) = (0, 0);
        totalSupply -= shares;
        give(msg.sender, shares - shares * FEE / 100);
    }
}
